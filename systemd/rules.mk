# Installs the units and the daemon's user.

UNIT_FOLDER ?= $(PREFIX)/lib/systemd/system

.PHONY: install-units
install: install-units
install-units:
	install -D -m 644 -t $(DESTDIR)$(UNIT_FOLDER) systemd/sprofd.socket systemd/sprofd.service
	sed -i 's|=/usr/bin/sprofd |=$(PREFIX)/bin/sprofd |' $(DESTDIR)$(UNIT_FOLDER)/sprofd.service
	install -D -m 644 systemd/sprofd.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/sprofd.conf
