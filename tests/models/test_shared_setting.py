from contextlib import contextmanager

from pdprof._models.shared_setting import SharedSetting


def test_the_first_to_start_changes_it_and_the_last_to_finish_puts_it_back():
    setting, events = SharedSetting(), []

    @contextmanager
    def change():
        events.append("changed")
        yield
        events.append("restored")

    first, second = setting.changed_by(change), setting.changed_by(change)
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert events == ["changed"]
    second.__exit__(None, None, None)
    assert events == ["changed", "restored"]
    with setting.changed_by(change):
        assert events == ["changed", "restored", "changed"]
