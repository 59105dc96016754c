#!/usr/bin/env bash
# Times whole runs of the command on large cached files, with their peak resident size.
#
#   bench/scaling.sh DIRECTORY spill|large|crossover|ranks...
#
# kvtool, and for `ranks` kvtool-mpi, must be on the path. `large` takes 16 GiB of disk.
set -euo pipefail
cd "$1"
shift

measure() {
  rm -f "${@: -1}"
  /usr/bin/time -f "%e s (%U user, %S system), %M KiB: ${*:2}" "$@"
}

spill() {
  for rows in 26843546 256M; do
    for side in a b; do
      kvtool generate --key-type u64 --rows $rows --seed "$(printf %d "'$side")" -o keys.npy
      measure kvtool histogram keys.npy --backend cpu --memory-limit 256M -o $side.npy
    done
    rm keys.npy
    measure kvtool diff a.npy b.npy --backend cpu --memory-limit 256M -o delta.npy
    rm a.npy b.npy delta.npy
  done
}

large() {
  for layout in "u64 2G" "u32 4G"; do
    kvtool generate --shape scattered --distinct 1M --key-type "${layout% *}" --rows "${layout#* }" -o keys.npy
    measure kvtool histogram keys.npy --backend cpu -o cpu.npy
    for options in --stats --stats --stats "--memory-limit 1G --stats"; do
      measure kvtool histogram keys.npy $options -o counts.npy
      cmp cpu.npy counts.npy
    done
    rm keys.npy cpu.npy counts.npy
  done
}

crossover() {
  for rows in 64M 256M 512M; do
    kvtool generate --shape scattered --distinct 1M --key-type u64 --rows $rows -o "keys-$rows.npy"
    for backend in cpu cuda auto; do
      measure kvtool histogram "keys-$rows.npy" --backend $backend -o counts.npy
    done
    rm "keys-$rows.npy" counts.npy
  done
}

ranks() {
  # The keys descend, so each of two ranks sends the other all it has: 3 GiB in one message.
  kvtool generate --shape descending --rows 512M --distinct 512M -o keys.npy
  measure kvtool histogram keys.npy --backend cpu -o one.npy
  measure mpirun -n 2 --bind-to none kvtool-mpi histogram keys.npy --backend cuda --memory-limit 56G --stats -o two.npy
  cmp one.npy two.npy
  rm keys.npy one.npy two.npy
}

for part in "$@"; do "$part"; done
