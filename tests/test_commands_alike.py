"""What holds for every command, those of later files included."""

import pytest

from kgembed.commands import command_summaries

RULE_ACTIONS = ("mine", "answer", "examples", "train", "evaluate")
COMMANDS = ["train", *(name for name in command_summaries() if name != "rules"), *(f"rules {a}" for a in RULE_ACTIONS)]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_offers_json(cli, capsys, command):
    with pytest.raises(SystemExit, match="0"):
        cli(*command.split(), "-h")
    text = capsys.readouterr().out
    assert "examples:\n" in text
    assert "--json" in text


@pytest.mark.parametrize("command", COMMANDS)
def test_a_mistyped_option_gets_one_line_and_status_2(cli, command):
    outcome = cli(*command.split(), "--hlep")
    assert (outcome.status, outcome.out, outcome.err) == (2, "", "error: unknown option --hlep; did you mean --help?\n")


def test_a_wrong_choice_gets_the_nearest(cli):
    assert "unknown --half 'tunig'; did you mean tuning?" in cli("carb", "gold.tsv", "--half", "tunig").err


def test_help_names_the_installed_command(cli, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["/bin/kgembed"])
    with pytest.raises(SystemExit):
        cli("stats", "-h")
    assert "main.py" not in capsys.readouterr().out
    assert "see kgembed stats -h" in cli("stats").err
