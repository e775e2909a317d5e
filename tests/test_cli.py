from hindcheck.cli import explain, main


def test_a_crash_is_not_reported_as_a_failed_check(monkeypatch, capsys):
    monkeypatch.setattr(explain, "run", lambda options: 1 / 0)
    assert main(["explain"]) == 2
    assert "nothing was judged" in capsys.readouterr().err
