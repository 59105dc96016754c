// Files of every kind, and commands on them, for tests that one way of running gives another's
// bytes.
#pragma once

#include <array>

namespace kvtool::test {

inline constexpr const char* make_sample_files = R"(
kvtool generate --shape zipf --rows 30000 --distinct 1M --key-type i64 -o keys.npy
kvtool generate --shape range --rows 20000 --distinct 30000 -o small.npy
kvtool generate --shape sorted --rows 20000 --distinct 9000 --value-type i16 -o sorted.npy
for s in 1 2; do
  kvtool generate --shape zipf --rows 12000 --distinct 20000 --seed $s --value-type f64 -o $s.npy
  kvtool generate --shape zipf --rows 9000 --distinct 20000 --seed $s --value-type u8 --max-value 3 |
    awk -F, 'NR == 1 { print "name,year,n"; next } { print "\"k\n" $1 "\"," NR % 3 "," $2 }' > $s.csv
done
for s in 1 2; do
  awk -v s=$s 'BEGIN { for (i = 0; i < 5000; i++) printf "{\"k\":%s,\"x\":%s,\"t\":%s}\n",
    i % 97 ? i * s % 1700 : "null", (i > 2000 && i % 3 ? "null" : i / 4), i % 5 ? "\"t" i % 13 "\"" : "null" }' > holes$s.jsonl
done
kvtool show holes1.jsonl -o holes.csv
kvtool show keys.npy | tail -n +2 | tr '\-5' '\n ' > words.txt
kvtool show 1.csv -o 1.jsonl; gzip -k 2.csv
printf 'k,v\nonly,1\n' > single.csv
)";

inline constexpr std::array shared_commands{
    "histogram keys.npy small.npy",
    "histogram keys.npy --top 5000",
    "histogram small.npy --dense",
    "histogram small.npy --bins 9000 --range 0,20000 --drop-outside",
    "histogram --words words.txt",
    "histogram words.txt --format json",
    "histogram sorted.npy --key key --sorted",
    "reduce 1.npy 2.npy --op mean",
    "reduce 1.csv --key name --key year --op max",
    "reduce single.csv",
    "diff 1.npy 2.npy",
    "diff sorted.npy 1.npy --join left --changed",
    "diff 1.csv 2.csv --key name --value n",
    "reduce 1.csv 2.csv --key year --agg first:name --agg last:n --agg median:n --agg count",
    "reduce 1.npy 2.npy --agg stddev:value --agg median:value --agg first:value --agg max:value "
    "--top 900",
    "reduce 1.npy --agg stddev:value --agg p90:value --agg last:value --agg distinct:value",
    "diff 1.csv 2.csv --key name --value n --value year --sides --changed",
    "diff 1.csv 2.csv --key name --value name --sides",
    "reduce holes1.jsonl holes2.jsonl --key k --agg mean:x --agg median:x --agg max:t --agg last:t "
    "--format csv",
    "reduce holes.csv --key k --agg sum:x --agg min:x --agg count:t --top 1500 --format csv",
    "diff holes.csv holes2.jsonl --key k --value x --sides --format csv",
    "diff keys.npy small.npy --changed",
    "histogram 1.jsonl 2.csv.gz --key name --percent",
    "histogram words.txt --field 2 --top all",
};

}  // namespace kvtool::test
