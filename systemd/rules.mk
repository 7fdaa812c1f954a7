# Installs the units and the daemon's user.

UNIT_FOLDER ?= $(PREFIX)/lib/systemd/system
UPLOAD_SERVICES := sprofd-upload.service sprofd-upload-final.service
SERVICES := sprofd.service $(UPLOAD_SERVICES)

.PHONY: install-units
install: install-units
install-units:
	install -D -m 644 -t $(DESTDIR)$(UNIT_FOLDER) systemd/sprofd.socket systemd/sprofd-upload.timer \
	    $(SERVICES:%=systemd/%)
	sed -i '$$r systemd/upload-sandbox.conf' $(UPLOAD_SERVICES:%=$(DESTDIR)$(UNIT_FOLDER)/%)
	sed -i 's|=/usr/bin/sprofd |=$(PREFIX)/bin/sprofd |' $(SERVICES:%=$(DESTDIR)$(UNIT_FOLDER)/%)
	install -D -m 644 systemd/sprofd.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/sprofd.conf
