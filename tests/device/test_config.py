from pathlib import Path

import pytest

from device import config as config_module
from device.config import Config, load_config, setting_names
from models.errors import InputError

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "site.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "site.toml", **options)

    return load


def test_settings_replace_only_their_own_defaults(load):
    config = load(
        '\ufeffinhale_s = 4\r\n[camera]\r\nsize = [640, 480]\r\n[sync]\r\nstick_folders = ["/mnt"]\r\n'
    )
    assert (config.inhale_s, config.camera.size, config.sync.stick_folders) == (
        4.0,
        (640, 480),
        (Path("/mnt"),),
    )
    assert config.camera.exposure_us == Config().camera.exposure_us


def test_the_example_holds_the_defaults():
    assert load_config(CHECKOUT / "deploy/config.toml") == Config()


def test_every_setting_is_documented():
    page = (CHECKOUT / "docs/configuration.md").read_text()
    assert [name for name in setting_names() if f"`{name}`" not in page] == []


def test_the_device_s_own_file_is_never_used_for_emulation(load, tmp_path, monkeypatch):
    load("min_free_mb = 7")
    monkeypatch.setattr(config_module, "DEFAULT_PATH", tmp_path / "site.toml")
    assert (load_config().min_free_mb, load_config(emulate=True).min_free_mb) == (7, 200)


def test_only_real_hardware_needs_controls_or_powers_off():
    assert (Config().controls.required, Config().shutdown_command) == (True, ("systemctl", "poweroff"))
    emulated = load_config(emulate=True)
    assert (emulated.controls.required, emulated.shutdown_command) == (False, ())


def test_the_pins_of_a_part_that_is_not_fitted_are_free(load):
    assert load('[camera]\nmodel = "none"\n[buttons]\nback = 23').assays == ("spectrum",)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[laser]\npower_mv = 5", "no setting 'laser.power_mv'; did you mean 'laser.power_mw'"),
        ("[spectrometre]\nport = 'x'", "no setting 'spectrometre'; did you mean 'spectrometer'"),
        ("[laser]\nmin_free_mb = 5", "did you mean 'min_free_mb'"),
        ("emulate = true", "no setting 'emulate'"),
        ("laser = 'cobolt'", "laser must be a table"),
        ("[laser]\npower_mw = '20'", "laser.power_mw must be a number, not '20'"),
        ("[laser]\npower_mw = nan", "laser.power_mw must be a number"),
        ("[laser]\npower_mw = 5000", "laser.power_mw must be from 0.1 to 500"),
        ("[laser]\npin = true", "laser.pin must be a whole number"),
        ("[display]\nmodel = 'ili9341'", "display.model must be one of 'st7789'"),
        ("[camera]\nsize = [640]", "camera.size must be a list of 2"),
        ("[camera]\nlamp_pin = 21", "buttons.back and camera.lamp_pin both use GPIO 21"),
        ("[spectrometer]\nmodel = 'btc100'", "spectrometer.wavelength_nm is needed"),
        ("[controls]\nrequired = false", "only with --emulate"),
        ("time_zone = 'Dakar'", "time_zone must be a name such as"),
        ("time_zone = 'Africa'", "time_zone must be a name such as"),
        ("[codes]\nsubject = 'P(1'", "codes.subject is not a regular expression"),
        ("format = 2\nnovelty = 1", "newer format 2"),
        ("[laser\n", "not valid TOML.*line 1"),
        ("min_free_mb = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, text, complaint):
    with pytest.raises(InputError, match=f"site.toml: .*{complaint}"):
        load(text)


def test_the_example_of_release_0_2_0_keeps_its_meaning_and_takes_a_wasatch_with_one_change(load):
    released = (Path(__file__).parent / "config-0.2.0.toml").read_text()
    config = load(released)
    assert (config.spectrometer.model, config.fitted_laser.model, config.has_flow_sensor) == (
        "qepro",
        "cobolt",
        False,
    )
    assert load(released.replace('model = "qepro"', 'model = "wasatch"')).fitted_laser.model == "wasatch"


def test_a_flow_sensor_shares_its_bus_with_an_oled_but_not_with_a_button(load):
    assert load('flow_sensor.model = "sensirion"\ndisplay.model = "ssd1306"').has_flow_sensor
    with pytest.raises(InputError, match="both use GPIO 2"):
        load('flow_sensor.model = "sensirion"\nbuttons.back = 2')
