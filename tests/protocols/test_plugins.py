"""Plugin look-up, against distributions written to a folder on the path."""

import pytest

from sureval_protocols import ConfigError, _plugins, load_plugin, plugin_names


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(distribution, line):
        folder = tmp_path / f"{distribution}-1.0.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[sureval.importers]\n{line}\n")
        monkeypatch.syspath_prepend(tmp_path)
        _plugins._registered.cache_clear()

    yield write
    _plugins._registered.cache_clear()


def test_a_plugin_loads_whatever_state_the_others_are_in(install):
    install("good", "length = builtins:len")
    install("bad", "broken = no_such_module:x")
    assert {"length", "broken"} <= set(plugin_names("importers"))
    assert load_plugin("importers", "length") is len
    with pytest.raises(ConfigError, match=r"'broken' from bad failed to load.*Reinstall"):
        load_plugin("importers", "broken")
    with pytest.raises(ConfigError, match="Did you mean 'length'"):
        load_plugin("importers", "lenght")


def test_two_plugins_of_one_name_are_refused(install):
    install("one", "twice = builtins:len")
    install("two", "twice = builtins:max")
    with pytest.raises(ConfigError, match=r"provided by both (one and two|two and one)"):
        load_plugin("importers", "twice")


def test_one_of_ours_that_is_missing_names_its_package(monkeypatch):
    monkeypatch.setattr(_plugins, "_registered", lambda kind: ())
    with pytest.raises(ConfigError, match="needs the package sureval-agent-replay"):
        load_plugin("evaluators", "agent_route")
