# Tests never talk to a daemon that is installed on the machine.
test: export SPROFD_SOCKET := /nonexistent/sprofd.sock
