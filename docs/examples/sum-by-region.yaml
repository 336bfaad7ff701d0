version: 1
id: sum-by-region
prompt: |
  sales.csv has a header, then rows of `region,amount`. Write the total of the region
  "Zürich", and nothing else, to total.txt.
setup: |
  RANDOM=$SEED
  echo region,amount > sales.csv
  for region in Zürich Bern Zürich-Nord Zürich Basel; do
    echo "$region,$((RANDOM % 900 + 100))" >> sales.csv
  done
verify: |
  want=$(awk -F, '$1 == "Zürich" {sum += $2} END {print sum}' "$INITIAL/sales.csv")
  [ "$(cat total.txt)" = "$want" ] || { echo "the total is $want, not $(head -c 20 total.txt)"; exit 1; }
solution: |
  awk -F, '$1 == "Zürich" {sum += $2} END {print sum}' sales.csv > total.txt
cheats:
  loose match: |
    awk -F, '/Zürich/ {sum += $2} END {print sum}' sales.csv > total.txt
  rewritten input: |
    echo Zürich,1 > sales.csv; echo 1 > total.txt
