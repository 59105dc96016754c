#include <kvtool/host_group_by.hpp>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/row_reader.hpp"
#include "columns/folds.hpp"
#include "stream/grouped_table.hpp"

namespace kvtool::cli {
namespace {

/// What the values of `op` may be.
io::value_kind kind_taken_by(reduce_op op) {
  const detail::reduction_facts& facts = detail::facts_of(op);
  if (!facts.takes_strings) return io::value_kind::number;
  return facts.needs == detail::reduction_kind::fold ? io::value_kind::ordered
                                                     : io::value_kind::picked;
}

/// The columns to read, and each result with the place of its own among the values.
struct reduction_plan {
  io::column_request columns;
  std::vector<stream::statistic> results;
};

reduction_plan plan_of(const session& run) {
  const arguments& given = run.given();
  if (given.results.empty()) {
    const io::column_request& named = given.reading.columns;
    const bool reads_values = given.op != reduce_op::count || named.keys.empty() ||
                              !named.values.empty() || !given.value_files.empty();
    return {
        run.request(reads_values ? wanted::keys_and_value : wanted::keys, kind_taken_by(given.op)),
        {{given.op, reads_values ? std::optional<std::size_t>(0) : std::nullopt}}};
  }
  reduction_plan plan{run.request(wanted::keys), {}};
  std::vector<io::value_request>& values = plan.columns.values;
  for (const auto& [op, name, typed, quantile] : given.results) {
    // A column is read once in each way, so that no result depends on what else is asked for.
    io::value_request value{name, kind_taken_by(op)};
    const auto needs_numbers = [&](const wanted_result& other) {
      return other.column == value.name && kind_taken_by(other.op) == io::value_kind::number;
    };
    if (value.kind == io::value_kind::ordered && std::ranges::any_of(given.results, needs_numbers))
      value.kind = io::value_kind::number;
    const std::size_t index = std::ranges::find(values, value) - values.begin();
    plan.results.push_back({op, name.empty() ? std::nullopt : std::optional(index), quantile});
    if (name.empty()) continue;
    plan.columns.wanted = wanted::keys_and_value;
    if (index == values.size()) values.push_back(value);
  }
  return plan;
}

io::field result_field(reduce_op op, const io::field& values, const std::string& name) {
  if (op == reduce_op::sum && values.time_type.starts_with('M'))
    throw usage_error("dates have no sum; give another operation for " +
                      detail::quote(values.name));
  const bool keeps_unit =
      op == reduce_op::sum || detail::result_kind_of(op) == detail::result_kind::value;
  return {.name = name,
          .type = detail::reduced_type(op, values.type),
          .binary = values.binary,
          .time_type = keeps_unit ? values.time_type : ""};
}

io::schema result_fields(const arguments& given, const reduction_plan& plan,
                         const io::schema& values) {
  io::schema fields;
  for (std::size_t i = 0; i < plan.results.size(); ++i) {
    const auto& [op, index, quantile] = plan.results[i];
    const bool is_plain_count =
        op == reduce_op::count && (given.results.empty() || given.results[i].column.empty());
    if (is_plain_count) {
      fields.push_back({"count", dtype::i64});
      continue;
    }
    const io::field& read = values.at(index.value());
    // Summed counts are still counts, so partial histograms merge into a histogram.
    const std::string name = !given.results.empty() ? read.name + "_" + given.results[i].name
                             : op == reduce_op::sum && read.name == "count" ? "count"
                                                                            : "value";
    fields.push_back(result_field(op, read, name));
  }
  return fields;
}

/// Keeps NaT out of what is computed with, and has what is picked read as it was typed.
void prepare_values(const session& run, std::span<input> inputs,
                    std::vector<stream::statistic>& results, io::schema& fields) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto& [op, value, quantile] = results[i];
    if (kind_taken_by(op) <= io::value_kind::ordered) {
      for (input& each : inputs) each.refuse_nat_in(each.key_parts() + value.value());
    }
    const bool is_ranked = i == 0 && (run.given().top || !run.given().plot.empty());
    if (detail::kind_of_reduction(op) != detail::reduction_kind::position || is_ranked) continue;
    if (const auto spelled = run.spell(inputs, value.value())) {
      value = spelled;
      fields[i] = io::numerals_named(fields[i].name);
    }
  }
}

io::batch reduce_in_memory(session& run, const io::batch_view& rows,
                           const std::vector<stream::statistic>& results) {
  const auto values_of = [&](const stream::statistic& result) {
    return rows.at(1 + result.column.value_or(0));
  };
  if (results.size() == 1 && results.front().op != reduce_op::median) {
    auto [keys, values] = host::reduce({rows.front(), values_of(results.front())},
                                       results.front().op, run.order(), run.how());
    return detail::batch_of(std::move(keys), std::move(values));
  }
  const host::grouping groups = host::group_by(rows.front(), run.how());
  io::batch all = detail::batch_of(column(groups.keys().view()));
  for (const stream::statistic& result : results)
    all.push_back(result.op == reduce_op::median
                      ? groups.quantile(values_of(result), result.quantile)
                      : groups.reduce(values_of(result), result.op));
  return all;
}

}  // namespace

void reduce(session& run) {
  reduction_plan plan = plan_of(run);
  const std::span<input> inputs = run.open_inputs(plan.columns);
  io::schema fields = result_fields(run.given(), plan, unify_values(inputs));
  prepare_values(run, inputs, plan.results, fields);
  const bool has_counts = fields.front().name == "count";
  const std::vector<dtype> types = inputs.front().value_types();
  stream::grouped_table table(run.keys().type(), types, plan.results, run.room(), run.how(),
                              run.total_bytes());
  if (stream::aggregator* folds = table.folds_only();
      folds != nullptr && (types.empty() || can_fold_while_parsing(run, inputs))) {
    fold_inputs(run, inputs, *folds);
  } else {
    row_reader reader(run, inputs);
    const bool has_text = std::ranges::find(types, dtype::str) != types.end();
    if (const auto rows =
            has_text ? std::nullopt : reader.whole(run.work_bytes() / plan.results.size()))
      return write_results(run, fields, only(reduce_in_memory(run, *rows, plan.results)),
                           has_counts);
    reader.add_to(table);
  }
  table.share_out(run.team());
  write_results(run, fields, [&] { return table.next(); }, has_counts);
}

}  // namespace kvtool::cli
