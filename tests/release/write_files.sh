#!/usr/bin/env bash
# How release 0.1.0 wrote files/. Usage: write_files.sh THAT_RELEASE'S_COMMAND
# Each NAME.rows holds the rows of every NAME.* beside it, as CSV.
set -euo pipefail
kvtool=$(realpath "$1")
cd "$(dirname "$0")/files"

# write NAME FORMATS INPUT COMMAND...
write() {
  local name=$1 formats=$2 input=$3
  shift 3
  printf '%b' "$input" | "$kvtool" "$@" - --input-format csv --format csv >"$name.rows"
  for format in $formats; do
    printf '%b' "$input" | "$kvtool" "$@" - --input-format csv -o "$name.$format"
  done
}

write counts 'npy csv tsv json raw' 'k\n7\n-9223372036854775808\n7\n9223372036854775807\n' histogram
write floats 'npy csv tsv json raw' 'k,v\n-inf,1e-300\n0.1,nan\nnan,inf\n2.5,-0.3\n' \
  reduce --key-type f32 --value-type f64
write unsigned 'npy csv tsv json' 'k,v\n18446744073709551615,18446744073709551615\n0,1\n' \
  reduce --key-type u64 --value-type u64
write strings 'npy csv tsv json' 'k\nGröße\n"a,b"\n"say ""hi"""\n"two\nlines"\n" x "\n"a\tb"\n=1+1\n' \
  histogram
write compound 'npy csv tsv json' 'land,year,v\nFR,2020,1.5\nDE,2021,2\nFR,2020,3\n' \
  reduce --key land --key year --value v --op mean
write keys 'npy csv tsv json raw' 'k,n\n-3,2\n5,1\n' expand --key-type i16
write bins 'npy csv tsv json' 'x\n0.1\n0.6\n0.7\n' histogram --bins 4 --range 0,1
