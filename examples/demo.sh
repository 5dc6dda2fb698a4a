#!/usr/bin/env bash
# The occasionally dishonest casino: it swaps a fair die for a loaded one now and then, and we see
# only the rolls. Needs `latens` on the PATH; `make demo` arranges that.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")/casino.json" "$work"
cd "$work"

step() {
    printf '\n%s\n$ %s\n' "$1" "${*:2}"
    "${@:2}" 2>&1
}

step "1. Roll 100,000 times, and write down which die was used." \
    latens hmm sample casino.json --rows 100000 --seed 1 -o rolls.csv
step "2. Learn a model from the rolls alone." \
    latens hmm fit rolls.csv --column roll --states 2 --emission categorical -o fitted.json
step "3. Find the most probable die for each roll." \
    latens hmm decode fitted.json rolls.csv -o guessed.csv
latens hmm decode casino.json rolls.csv -o best.csv

# A fit cannot know the dice's names: its loaded state is the one with the larger share of sixes.
paste -d, rolls.csv guessed.csv best.csv | awk -F, '
    NR > 1 {
        n++; truth[n] = $1; roll[n] = $2; guess[n] = $3
        rows[$3]++; sixes[$3] += $2 == 6; best += $1 == $4; fair += $1 == "fair"
    }
    END {
        loaded = sixes[1] / rows[1] > sixes[0] / rows[0]
        for (i = 1; i <= n; i++) {
            right += (truth[i] == "loaded") == (guess[i] == loaded)
            if (i > 70) continue
            rolls = rolls roll[i]
            dice = dice (truth[i] == "loaded" ? "L" : ".")
            found = found (guess[i] == loaded ? "L" : ".")
        }
        printf "\nrolls    %s\ntruth    %s\ndecoded  %s\n\n", rolls, dice, found
        printf "The fitted model names the right die for %.1f%% of the rolls.\n", 100 * right / n
        printf "The true model manages %.1f%%, and always saying \"fair\" %.1f%%.\n",
            100 * best / n, 100 * fair / n
    }'
