"""From the last release's Debian package to this one, in a virtual machine."""

import json
import os
from pathlib import Path

import pytest
from daemons import program, wait_until
from guest import IMAGES, Guest, image_for, needs_guest
from trees import VERSION

pytestmark = needs_guest

SETTINGS = "# ours\n[budget]\ncpu = 20%\n"


@pytest.fixture
def guest(tmp_path):
    (old,) = Path(os.environ["SPROFD_RELEASE"]).glob("build/*.deb")
    image = image_for(old, folder=IMAGES.with_name("guest-release"))
    machine = Guest(image, tmp_path, [old, os.environ["SPROFD_PACKAGE"], program("shop")])
    try:
        machine.await_shell()
        machine.run(f"dpkg -i /opt/{old.name}; rm /opt/{old.name}")
        yield machine
    finally:
        machine.power_off()


def samples(guest):
    return sum(row["samples"] for row in json.loads(guest.run("sprofd list --json --service shop")))


def test_an_upgrade_keeps_the_settings_and_the_store_and_restarts_the_daemon(guest):
    guest.run(f"printf %s '{SETTINGS}' >/etc/sprofd.conf; systemctl enable --now sprofd")
    guest.run("systemd-run --unit shop /opt/shop")
    wait_until(lambda: samples(guest) > 2000, 90)
    guest.run("systemctl stop shop")
    before = samples(guest)

    guest.run("dpkg -i --force-confdef /opt/*.deb")

    assert guest.run("systemctl is-enabled sprofd; systemctl is-active sprofd").split() == ["enabled", "active"]
    status = json.loads(guest.run("sprofd status --json"))
    assert (status["version"], status["budget_ratio"]) == (VERSION, 0.2)
    assert guest.run("cat /etc/sprofd.conf") == SETTINGS
    assert samples(guest) >= before
    assert "shop:" in guest.run("sprofd dump --service shop")
