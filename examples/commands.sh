#!/usr/bin/env bash
# The commands that the manual shows, on small files made here. kvtool must be on the path.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

echo 'The cat saw the dog. The end.' >book.txt
printf 'Country Code,Year,Value\nABW,2020,10\nABW,2021,12\n' >new.csv
printf 'Country Code,Year,Value\nABW,2020,7\n' >old.csv
printf 'shop,amount\nA,5\nB,2\nA,7\n' | gzip >sales.csv.gz
printf 'id,town\nA,Bonn\n' >shops.csv
echo '::1 - - [01/May/2024:10:00:00 +0000] "GET / HTTP/1.1" 200 512' >access.log
kvtool generate --shape zipf --rows 100K -o ids.npy

kvtool histogram ids.npy -o counts.npy
kvtool histogram --words book.txt --top 20
kvtool diff new.csv old.csv --key "Country Code" --key Year --value Value

kvtool histogram ids.npy --memory-limit 256M --temp-dir . -o counts.npy
kvtool expand counts.npy | kvtool histogram - --top 3 --plot top.svg
kvtool reduce sales.csv.gz --key shop --agg sum:amount --agg median:amount --agg count --top 10
kvtool diff new.csv old.csv --key "Country Code" --key Year --sides --changed
kvtool histogram access.log --field 9 --percent
kvtool join sales.csv.gz shops.csv --key shop --b-key id --join left
