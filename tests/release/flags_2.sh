#!/usr/bin/env bash
# The options that came with the second release give the rows that they gave then.
# Usage: flags_2.sh COMMAND
set -euo pipefail
kvtool=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# gives 'ROW ROW...' ARGUMENT...
gives() {
  local rows=$1
  shift
  echo "kvtool $*"
  diff <(echo "$rows") <("$kvtool" "$@" | paste -sd ' ')
}

printf '%s\n' shop,item,n b,pen,4 a,ink,1 b,cap,-9 b,pen,8 >sales.csv
printf '%s\n' id,n,name 1,5,ann 2,6,bob 4,1,di >new.csv
printf '%s\n' id,n,name 1,5,ann 2,9,bo 5,2,ed >old.csv
printf '%s\n' 'a GET 200' 'b PUT 404' 'c GET 200' 'd GET 200' >access.log
printf 'k\tn\n"a\t1\nb"\t2\n' >quotes.tsv
printf 'k,x\n0.1,2\n0.9,3\n1,4\n' >weights.csv

gives 'shop,count,n_sum,n_min,n_max,n_mean a,1,1,1,1,1 b,3,3,-9,8,1' \
  reduce sales.csv --key shop --agg count --agg sum:n --agg min:n --agg max:n --agg mean:n
gives 'shop,item_first,item_last,item_distinct,n_median a,ink,ink,1,1 b,pen,pen,2,4' \
  reduce sales.csv --key shop --agg first:item --agg last:item --agg distinct:item --agg median:n
gives 'key,value a,nan b,8.89' reduce sales.csv --key shop --value n --op stddev --precision 3
gives 'key,value pen,12 ink,1 cap,-9' reduce sales.csv --key item --value n --top all
gives 'key,count,percent 200,3,75 404,1,25' histogram access.log --field 3 --percent
gives 'key,value 0,2 0.5,7' histogram weights.csv --value x --bins 2 --range 0,1
gives 'key,n,n_a,n_b,name_a,name_b,status 2,-3,6,9,bob,bo,changed 4,1,1,0,di,"",added 5,-2,0,2,"",ed,removed' \
  diff new.csv old.csv --key id --sides --changed
gives 'key,value 2,-3' diff new.csv old.csv --key id --value n --top 1 --sorted
gives 'key,value 1,ann 2,bo 4,none' lookup old.csv new.csv --key id --value name --default none
gives 'key,value """a",1 "b""",2' reduce quotes.tsv --no-quotes
gives '{"key":"1","count":1} {"key":"2","count":1} {"key":"4","count":1}' \
  histogram new.csv --key id --key-type id=str --format jsonl
"$kvtool" show sales.csv -o sales.jsonl.gz
gives 'key,count a,1 b,3' histogram --key shop --input-format jsonl <sales.jsonl.gz
