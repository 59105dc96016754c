#!/usr/bin/env bash
# Runs each fuzzer of a build made with -DKVTOOL_SANITIZE=ON and Clang, from a few seeds.
#
#   tests/fuzz/run.sh BUILD SECONDS [npy|csv|quantity...]
set -euo pipefail
cd "$1"
seconds=$2
targets=("${@:3}")
((${#targets[@]})) || targets=(npy csv quantity)

mkdir -p corpus/{npy,csv,quantity}
npy() { printf "\x93NUMPY\1\0\x$(printf %02x ${#1})\0%s%s" "$1" "$2"; }
npy "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }" abcdefghijkl >corpus/npy/plain
npy "{'descr': [('k', '|S3'), ('', '|V1'), ('v', '<f4')], 'fortran_order': False, 'shape': (1,)}" \
  abc-1234 >corpus/npy/table
npy "{'descr': '<U1', 'fortran_order': False, 'shape': (1L,)}" abcd >corpus/npy/unicode
printf '\0\0Title\r\n\r\nk;v\r\n"a;""b\n";1,5\r\n c ; -2 \r\n' >corpus/csv/semicolons
printf '\1\0sep=,\nk,v,w\n1,2.5e3,x\n18446744073709551615,nan,\n' >corpus/csv/commas
printf '\3\0\xff\xfek\0\n\0001\0\n\0' >corpus/csv/wide
printf '\0\0[{"k":"7","v":-1.5},{"v":"nan","k":null}]' >corpus/csv/json
printf '\0\0{"k":"a","v":1,"w":[{}]}\n\n{"v":true,"k":""}\n' >corpus/csv/json-lines
printf '\40\0# note, here\nk,v\na,"1,234.50"\nb,\xc2\xa31\nSource\n' >corpus/csv/grouped
printf '\0\200k,v\n7,$1\n7.0,NA\nk,v\n8,($3)\nTotal,-2\n' >corpus/csv/totals
(printf '\0\1' && printf 'k,v\na,1\n' | gzip) >corpus/csv/gzip
printf '\0\1\x28\xb5\x2f\xfd\x20\x08\x41\0\0k,v\na,1\n' >corpus/csv/zstd
npy "{'descr': [(('t', '\\xe4'), '<M8[5ms]'), ('h', '>f2')], 'fortran_order': False, 'shape': (1,)}" \
  1234567890 >corpus/npy/times
printf 1.5GiB >corpus/quantity/unit
printf 2^28 >corpus/quantity/power

for target in "${targets[@]}"; do
  OMP_NUM_THREADS=1 "./fuzz-$target" "corpus/$target" -max_total_time="$seconds" -max_len=512 \
    -malloc_limit_mb=136 -timeout=10 -verbosity=0 -print_final_stats=1 -artifact_prefix="$target-"
done
