#!/usr/bin/env bash
# Today's command reads every row of each file that a release wrote. Usage: read_files.sh COMMAND
set -euo pipefail
kvtool=$(realpath "$1")
cd "$(dirname "$0")/files"

declare -A options=(
  [counts.raw]='--key-type i64 --value-type i64'
  [floats.raw]='--key-type f32 --value-type f64'
  [keys.raw]='--key-type i16'
  [compound]='--key land --key year --value value'
)

for file in *.npy *.csv *.tsv *.json *.raw; do
  echo "$file"
  read -ra given <<<"${options[$file]:-${options[${file%.*}]:-}}"
  # A raw file holds no names, so its header is not compared.
  from=$([[ $file == *.raw ]] && echo 2 || echo 1)
  "$kvtool" show "$file" "${given[@]}" --format csv | tail -n "+$from" |
    diff - <(tail -n "+$from" "${file%.*}.rows")
done

cd ../files_2
for file in *; do
  [[ $file != *.rows ]] || continue
  echo "$file"
  "$kvtool" show "$file" --format csv | diff - "${file%%.*}.rows"
done

# A table in key order sums to itself, and is not taken for one with a total or thousands.
for file in {total,named_total,thousands,quotes,pairs}.[ct]sv; do
  echo "reduce $file"
  "$kvtool" reduce "$file" --sorted --format csv | tail -n +2 | diff - <(tail -n +2 "${file%.*}.rows")
done
"$kvtool" histogram ids.csv | diff - <(printf '%s\n' key,count id1,1 id3,1 id4,1)
# NaT was the first key then.
for file in times.npy days.npy; do
  "$kvtool" reduce "$file" --sorted | tail -n +2 | sort | diff - <(tail -n +2 "${file%.*}.rows" | sort)
done

bash ../flags_2.sh "$kvtool"
