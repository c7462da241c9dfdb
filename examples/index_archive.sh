#!/usr/bin/env bash
# Indexes a large archive with a Slurm job array. Each task takes some of the archive's top folders into a database of
# its own, and a last job merges those. Give sbatch its options in variables, as in SBATCH_PARTITION=short.
# Usage: index_archive.sh ARCHIVE DATABASE [TASKS]
set -euo pipefail

if [[ ${1-} == --task ]]; then
    archive=$2 parts=$3 tasks=$4
    mapfile -d '' folders < <(find "$archive" -mindepth 1 -maxdepth 1 -type d -print0 | sort -z)
    share=()
    for ((index = SLURM_ARRAY_TASK_ID; index < ${#folders[@]}; index += tasks)); do
        share+=("${folders[index]}")
    done
    ((${#share[@]} == 0)) || iogauge jobs add --database "$parts/$SLURM_ARRAY_TASK_ID.db" "${share[@]}"
elif [[ ${1-} == --merge ]]; then
    archive=$2 parts=$3 database=$4
    # The archive comes last, for what a task has missed and what has arrived since. The parts stay if anything fails.
    shopt -s nullglob
    iogauge jobs add --database "$database" "$parts"/*.db "$archive"
    rm -r "$parts"
else
    archive=$(realpath -e "${1:?usage: $0 ARCHIVE DATABASE [TASKS]}")
    database=$(realpath "${2:?name the database}")
    tasks=${3:-16}
    parts=$(mktemp -d "$database.parts-XXXXXX")
    array=$(sbatch --parsable --array="0-$((tasks - 1))" --output="$parts/%a.log" "$0" --task "$archive" "$parts" "$tasks")
    sbatch --dependency="afterany:${array%%;*}" "$0" --merge "$archive" "$parts" "$database"
fi
