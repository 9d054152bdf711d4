# shellcheck shell=bash
# The process of a bash context. script_kernels.py says what it reads and writes.
exec {proofbox_output}>&1 {proofbox_errors}>&2 # the code may send its own streams elsewhere
readonly proofbox_requests=$1 proofbox_end_mark=$2
set --

# An interrupt leaves every loop of the code, and goes on with this one.
trap '[[ -z ${proofbox_running-} ]] || { proofbox_running=; continue 1000; }' INT
while true; do
  if [[ -n ${proofbox_request+begun} ]]; then
    proofbox_outcome='{}'
    if ((proofbox_status != 0)); then
      proofbox_outcome='{"error":{"ename":"ExitStatus","evalue":"'$proofbox_status'","traceback":[]}}'
    fi
    printf '%s%s\n' "$proofbox_end_mark" "$proofbox_outcome" >&"$proofbox_output"
    printf '%s{}\n' "$proofbox_end_mark" >&"$proofbox_errors"
  fi
  IFS= read -r -d '' -u "$proofbox_requests" proofbox_request || exit
  proofbox_status=130 proofbox_running=yes
  eval "$proofbox_request"
  proofbox_status=$? proofbox_running=
done
