#!/usr/bin/env bash
# Today's command reads every row of each file that release 0.1.0 wrote. Usage: read_files.sh COMMAND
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
