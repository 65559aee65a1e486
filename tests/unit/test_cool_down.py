from antiphon.runtime.cool_down import CoolDown


def test_a_cool_down_runs_from_the_latest_failure():
    now = 0
    cool_down = CoolDown(10, lambda: now)
    assert not cool_down.is_active
    cool_down.start()
    now = 9
    assert cool_down.is_active
    cool_down.start()
    now = 18
    assert cool_down.is_active
    now = 19
    assert not cool_down.is_active
