#!/usr/bin/env bash
# How the second release wrote files_2/. Usage: write_files_2.sh THAT_RELEASE'S_COMMAND
# Each NAME.rows holds the rows of every NAME.* beside it, as CSV. It needs Python with NumPy.
set -euo pipefail
kvtool=$(realpath "$1")
cd "$(dirname "$0")/files_2"
input=$(mktemp -d)
trap 'rm -r "$input"' EXIT

# write NAME FORMATS ARGUMENT...
write() {
  local name=$1 formats=$2
  shift 2
  "$kvtool" "$@" --format csv >"$name.rows"
  for format in $formats; do "$kvtool" "$@" -o "$name.$format"; done
}

printf '%s\n' shop,item,n,price b,pen,4,1.5 a,ink,1,2 b,007,-9,0.25 b,pen,4,4 >"$input/sales.csv"
printf '%s\n' id,n,name 1,5,ann 2,nan,bob 3,7,cy 4,0,di >"$input/new.csv"
printf '%s\n' id,n,name 1,5,ann 2,nan,bob 3,7,cyd 5,0,ed >"$input/old.csv"
write results 'csv tsv json jsonl npy csv.gz jsonl.zst npy.gz' reduce "$input/sales.csv" --key shop \
  --agg count --agg sum:n --agg stddev:price --agg median:price --agg first:item --agg distinct:item
write sides 'csv tsv json ndjson npy tsv.zst' diff "$input/new.csv" "$input/old.csv" --key id --sides
write shares 'csv tsv jsonl npy json.gz' histogram "$input/sales.csv" --key item --percent
write pairs 'csv tsv json jsonl npy csv.zst' histogram "$input/sales.csv" --key shop --key n
write found 'csv tsv jsonl npy' lookup "$input/old.csv" "$input/new.csv" --key id --value name

# Rows that would be in doubt in a file from elsewhere.
printf '%s\n' shop,v a,10 Total,30 b,20 >"$input/total.csv"
write total 'csv tsv jsonl' reduce "$input/total.csv"
write named_total 'csv tsv json' reduce "$input/total.csv" --key shop --agg sum:v
printf '%s\n' k,v a,1.125 b,950 >"$input/thousands.csv"
write thousands 'csv tsv' reduce "$input/thousands.csv"
printf 'k\n"a\tb\nc"\n' >"$input/quotes.csv"
write quotes 'csv tsv' histogram "$input/quotes.csv" --key k --separator ,
printf '%s\n' id1,id2 id3,x id1,y id4,z >"$input/ids.csv"
write ids 'csv tsv' show "$input/ids.csv" --key id1
printf '%s\n' 7 7.0 8 >"$input/wholes.txt"
write wholes 'csv tsv jsonl npy' histogram "$input/wholes.txt" --key-type str

python3 - "$input" <<'PYTHON'
import sys
import numpy as np

days = np.array(["2024-02-29", "NaT", "1969-12-31", "2024-02-29"], "M8[D]")
spans = np.array([5, 7, 1, 60], "m8[s]")
np.save(sys.argv[1] + "/times.npy", np.rec.fromarrays([["x", "x", "y", "y"], days, spans], names="shop,day,span"))
np.save(sys.argv[1] + "/halves.npy", np.array([0.1, -2, np.nan, 0.1], "f2"))
PYTHON
write times 'npy csv jsonl npy.zst' reduce "$input/times.npy" --key day --value span
write days 'npy' histogram "$input/times.npy" --key shop --key day
write halves 'npy csv' histogram "$input/halves.npy"
