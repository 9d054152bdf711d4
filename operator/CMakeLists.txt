proofbox_library(operator proofbox_webhooks proofbox_wire ${PROMETHEUS_LIBRARY})
proofbox_program(operator)
