proofbox_library(supervisor proofbox_wire proofbox_policy proofbox_net proofbox_yaml ${CARES_LIBRARY})
proofbox_program(supervisor)
