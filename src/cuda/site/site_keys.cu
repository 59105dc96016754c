#include "cuda/site/site_keys.cuh"

#include "columns/select_rows.hpp"

namespace kvtool::detail::gpu {

site_keys::site_keys(gpu_site& site, const key_columns& keys, const key_columns& more,
                     key_sink* out, bool only_counts, bool from_host)
    : device_result({}, out != nullptr ? out->capacity() : unlimited),
      site_(site),
      out_(out),
      from_host_(from_host),
      layout_(keys) {
  key_columns others = more;
  for (std::size_t i = 0; from_host && i < layout_.parts.size(); ++i)
    upload(layout_.parts[i], others.parts.empty() ? nullptr : &others.parts[i]);
  coded_.emplace(site.ctx, layout_, others, from_host && out != nullptr ? this : out,
                 coding{result::capacity, only_counts && site.may_wait()});
  first = {coded_->first(), keys.used};
  second = {coded_->second(), more.used};
  shape.type = first.view.type();
}

void site_keys::upload(key_part& part, key_part* other) {
  std::optional<column>& dictionary = dictionaries_.emplace_back();
  if (!is_text(part.elements.type())) {
    part.elements = site_.bring(part.elements);
    if (other != nullptr) other->elements = site_.bring(other->elements);
    return;
  }
  const column both = other != nullptr ? concatenate({part.elements, other->elements}) : column();
  const device_strings strings = site_.upload_strings(other != nullptr ? both : part.elements);
  const string_groups groups(site_.ctx, strings.text, strings.spans);
  if (out_ != nullptr) dictionary = site_.download(strings.text, groups.distinct());
  const buffer<std::int64_t>& codes = string_ranks_.emplace_back(groups.codes());
  const column_view all(codes.data(), codes.size());
  if (other != nullptr) *other = value_rows(all.slice(part.rows(), other->rows()));
  part = value_rows(all.slice(0, part.rows()));
}

key_places site_keys::reserve(std::size_t most_rows) {
  rooms_.clear();
  key_places places;
  for (const key_part& part : layout_.parts)
    places.push_back({rooms_.emplace_back(site_.ctx, most_rows * part.stride).data(), part.stride});
  return places;
}

void site_keys::deliver(findings& found) {
  if (out_ == nullptr) return;
  coded_->deliver(outcome_of(found));
  if (!site_.may_wait()) return;
  size_ = found.wait();
  if (!from_host_) return out_->close(size_);
  batch& keys = *out_->kept();
  keys.clear();
  for (std::size_t i = 0; i < layout_.parts.size(); ++i) {
    const key_part& part = layout_.parts[i];
    keys.push_back(site_.download(
        {part.elements.type(), size_ != 0 ? rooms_.at(i).data() : nullptr, size_ * part.width}));
    if (const auto& strings = dictionaries_[i])
      keys.back() = gather(*strings, as_rows(keys.back()));
  }
}

key_columns site_keys::delivered() const {
  key_columns keys;
  const key_places& places = coded_->places();
  for (std::size_t i = 0; out_ != nullptr && i < places.size(); ++i) {
    const key_part& part = layout_.parts[i];
    if (from_host_) {
      keys.parts.emplace_back(value_rows((*out_->kept())[i], part.width));
    } else {
      const column_view cells(part.elements.type(), places[i].bytes, size_ * part.width);
      keys.parts.emplace_back(value_rows(cells, part.width), places[i].stride);
    }
  }
  return keys;
}

std::unique_ptr<key_codes> gpu_site::code(const key_columns& first, const key_columns& second,
                                          key_sink* out, bool only_counts) {
  return std::make_unique<site_keys>(*this, first, second, out, only_counts, serves_host_);
}

std::unique_ptr<key_codes> gpu_site::take_codes(counted_view codes) {
  return std::make_unique<site_keys>(*this, key_columns(codes.view, codes.used), key_columns(),
                                     nullptr, false, false);
}

}  // namespace kvtool::detail::gpu
