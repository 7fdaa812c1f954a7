from support import sprofd


def test_no_command_is_wrong_usage():
    assert "usage: sprofd" in sprofd(status=2).stderr


def test_control_characters_never_reach_the_terminal():
    assert "unknown command '\\x1b[2J'" in sprofd("\x1b[2J", status=2).stderr


def test_invalid_bytes_never_reach_the_terminal():
    assert "unknown command '\\x9b2J'" in sprofd("\udc9b2J", status=2).stderr
