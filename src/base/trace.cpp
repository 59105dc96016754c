#include <kvtool/detail/trace.hpp>

#if defined(KVTOOL_HAS_NVTX)
#include <nvtx3/nvToolsExt.h>
#endif

namespace kvtool::detail {
namespace {

#if defined(KVTOOL_HAS_NVTX)
nvtxDomainHandle_t trace_domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("kvtool");
  return domain;
}

void push_range(const char* name) {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
  attributes.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &attributes);
}

void pop_range() { nvtxDomainRangePop(trace_domain()); }
#else
void push_range(const char* /*name*/) {}
void pop_range() {}
#endif

}  // namespace

trace_range::trace_range(const char* name) { push_range(name); }
trace_range::~trace_range() { pop_range(); }

}  // namespace kvtool::detail
