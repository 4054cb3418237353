"""The configuration file: strict TOML, read into frozen records. See docs/configuration.md."""

import difflib
import math
import re
import sys
import tomllib
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from device.languages import languages
from hw.display import DISPLAYS
from hw.lasers.table import LASERS
from hw.settings import (
    NOT_FITTED,
    Between,
    ButtonSettings,
    CameraSettings,
    DisplaySettings,
    FlowSensorSettings,
    LaserSettings,
    ScannerSettings,
    SpectrometerSettings,
)
from hw.spectrometers.table import SPECTROMETERS
from models.errors import InputError
from models.io.files import read_bytes
from models.records.assay import Standard

FORMAT = 1
DEFAULT_PATH = Path("/etc/breathprint/config.toml")
MAX_FILE_BYTES = 1 << 20
T = TypeVar("T")
_MODELS = {
    "spectrometer.model": (*SPECTROMETERS, NOT_FITTED),
    "laser.model": tuple(name for name, laser in LASERS.items() if laser.uses_port or laser.uses_pin),
    "display.model": tuple(DISPLAYS),
}


@dataclass(frozen=True)
class ControlSettings:
    required: bool = True  # only an emulator may do without
    standard: Standard = "polystyrene"
    valid_hours: Annotated[float, Between(0.01, 24 * 31)] = 24.0
    override_hours: Annotated[float, Between(0, 24)] = 4.0
    shift_tolerance_cm1: Annotated[float, Between(0.1, 20)] = 3.0
    intensity_tolerance: Annotated[float, Between(0.01, 1)] = 0.3
    drift_alarm: bool = True


@dataclass(frozen=True)
class CodeSettings:
    """Each pattern is a regular expression that the whole code must match, in any case. Empty allows any code."""

    badge: str = ""
    subject: str = ""
    pack: str = ""  # of the lot's code
    supervisors: tuple[str, ...] = ()  # their badges


@dataclass(frozen=True)
class SyncSettings:
    poll_minutes: Annotated[float, Between(0.001, 7 * 24 * 60)] = 15.0
    stick_folders: tuple[Path, ...] = (Path("/media/breathprint"),)


@dataclass(frozen=True)
class Config:
    emulate: bool = False  # from the command line only
    path: Path | None = field(default=None, compare=False)  # of the file that it was read from
    min_free_mb: Annotated[int, Between(0, 1 << 40)] = 200
    flow_l_min: Annotated[float, Between(1, 200)] = 30.0
    inhale_s: Annotated[float, Between(0, 60)] = 3.0
    language: str = "en"
    time_zone: str = "UTC"
    shift_hours: Annotated[float, Between(0, 24)] = 8.0
    shutdown_command: tuple[str, ...] = ("systemctl", "poweroff")
    spectrometer: SpectrometerSettings = field(default_factory=SpectrometerSettings)
    laser: LaserSettings = field(default_factory=LaserSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    flow_sensor: FlowSensorSettings = field(default_factory=FlowSensorSettings)
    display: DisplaySettings = field(default_factory=DisplaySettings)
    buttons: ButtonSettings = field(default_factory=ButtonSettings)
    scanner: ScannerSettings = field(default_factory=ScannerSettings)
    controls: ControlSettings = field(default_factory=ControlSettings)
    codes: CodeSettings = field(default_factory=CodeSettings)
    sync: SyncSettings = field(default_factory=SyncSettings)

    @property
    def zone(self) -> tzinfo:
        if self.time_zone == "UTC":
            return UTC
        from zoneinfo import ZoneInfo

        return ZoneInfo(self.time_zone)

    @property
    def fitted_laser(self) -> LaserSettings:
        """A spectrometer's own laser is used, whatever `laser.model` says."""
        spectrometer = SPECTROMETERS.get(self.spectrometer.model)
        built_in = spectrometer.built_in_laser if spectrometer else None
        return replace(self.laser, model=built_in or self.laser.model)

    @property
    def has_flow_sensor(self) -> bool:
        return NOT_FITTED not in (self.flow_sensor.model, self.camera.model)

    @property
    def assays(self) -> tuple[Literal["filter", "spectrum"], ...]:
        """The assays whose sensor is fitted."""
        sensors: dict[Literal["filter", "spectrum"], str] = {
            "filter": self.camera.model,
            "spectrum": self.spectrometer.model,
        }
        return tuple(assay for assay, model in sensors.items() if model != NOT_FITTED)


def load_config(path: Path | None = None, *, emulate: bool = False) -> Config:
    """Without a path, real hardware uses DEFAULT_PATH if it exists. Raises InputError, naming file and key."""
    if path is None and not emulate and DEFAULT_PATH.exists():
        path = DEFAULT_PATH
    table = _read_toml(path) if path else {}
    try:
        version = _convert(int, table.pop("format", FORMAT), "format")
        if version > FORMAT:
            raise InputError(f"it has the newer format {version}; upgrade Breathprint", "newer_format")
        config = _fill(_emulated_defaults(table) if emulate else Config(), table, "")
        _check_together(config)
        _check_site(config)
    except InputError as error:
        raise InputError(f"{path}: {error}", error.code) from error
    return replace(config, path=path.absolute() if path else None)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it is not valid TOML: {error}") from error


def _emulated_defaults(table: dict[str, Any]) -> Config:
    """Short waits, and no way to switch off the computer that the emulator runs on."""
    chosen = _fill(SpectrometerSettings(), table.get("spectrometer", {}), "spectrometer.")
    model = SPECTROMETERS.get(chosen.model)
    return Config(
        emulate=True,
        shutdown_command=(),
        spectrometer=SpectrometerSettings(integration_ms=int(model.integration_ms.low) if model else 1),
        laser=LaserSettings(settle_s=1.0, command_gap_s=0.0),
        camera=CameraSettings(timeout_s=5.0, lens_settle_s=0.02),
        controls=ControlSettings(required=False),
    )


def _fill(defaults: T, table: Any, prefix: str) -> T:
    if not isinstance(table, dict):
        raise InputError(f"{prefix[:-1]} must be a table, written [{prefix[:-1]}]")
    kinds = _settings_of(type(defaults))
    changes = {}
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"there is no setting {prefix + key!r}{_suggestion(prefix + key)}")
        if is_dataclass(kinds[key]):
            changes[key] = _fill(getattr(defaults, key), value, f"{prefix}{key}.")
        else:
            changes[key] = _convert(kinds[key], value, prefix + key)
    return replace(defaults, **changes)  # type: ignore[type-var]


def _settings_of(record: Any) -> dict[str, Any]:
    return {
        key: kind
        for key, kind in get_type_hints(record, include_extras=True).items()
        if key not in ("emulate", "path")
    }


def setting_names() -> list[str]:
    """Every setting, as "key" or "table.key"."""
    names = []
    for key, kind in _settings_of(Config).items():
        names += [f"{key}.{inner}" for inner in _settings_of(kind)] if is_dataclass(kind) else [key]
    return names


def _suggestion(name: str) -> str:
    known = [*setting_names(), *_settings_of(Config)]
    misplaced = [other for other in known if other.split(".")[-1] == name.split(".")[-1]]
    close = difflib.get_close_matches(name.lower(), misplaced or known, 1, 0 if misplaced else 0.6)
    return f"; did you mean {close[0]!r}?" if close else ""


def _convert(kind: Any, value: Any, name: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if name in _MODELS:
        origin, arguments = Literal, _MODELS[name]
    if origin is Annotated:
        number, (low, high) = _convert(arguments[0], value, name), arguments[1]
        if low <= number <= high:
            return number
        expected = f"from {low:g} to {high:g}"
    elif origin is Literal:
        if value in arguments and type(value) is type(arguments[0]):
            return value
        expected = "one of " + ", ".join(map(repr, arguments))
    elif origin is tuple:
        any_length = arguments[-1] is ...
        if isinstance(value, list) and (any_length or len(value) == len(arguments)):
            return tuple(_convert(arguments[0], item, name) for item in value)
        expected = "a list" if any_length else f"a list of {len(arguments)}"
    elif kind is float:
        if type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value):
            return float(value)
        expected = "a number"
    elif kind in (int, bool):
        if type(value) is kind:
            return value
        expected = "a whole number" if kind is int else "true or false"
    else:
        if isinstance(value, str) and "\0" not in value:
            return kind(value)
        expected = "text in quotes"
    raise InputError(f"{name} must be {expected}, not {value!r:.60}")


def _check_together(config: Config) -> None:
    spectrometer, laser = config.spectrometer, config.fitted_laser
    if not config.assays:
        raise InputError('camera.model and spectrometer.model are both "none", so no test could run')
    if not (config.controls.required or config.emulate):
        raise InputError(
            "controls.required may be false only with --emulate; use `breathprint qc --override`"
        )
    if spectrometer.usable_pixels[0] >= spectrometer.usable_pixels[1]:
        raise InputError("spectrometer.usable_pixels must be [first, last], in that order")
    if model := SPECTROMETERS.get(spectrometer.model):
        low, high = model.integration_ms
        if not low <= spectrometer.integration_ms <= high:
            raise InputError(f"spectrometer.integration_ms must be from {low} to {high} for a {model.title}")
        if not (model.stores_wavelengths or len(spectrometer.wavelength_nm) > 1 or config.emulate):
            raise InputError(f"spectrometer.wavelength_nm is needed, since a {model.title} stores none")
        if LASERS[laser.model].uses_port and not model.usb_vendors and laser.port == spectrometer.port:
            raise InputError("laser.port and spectrometer.port are the same")
    if 0 < laser.max_power_mw < laser.power_mw:
        raise InputError("laser.power_mw is above laser.max_power_mw")
    width, height = DISPLAYS[config.display.model].size
    if width != height and config.display.rotation % 180:
        raise InputError(f"display.rotation must be 0 or 180 for a {width}×{height} display")
    owners: dict[int, str] = {}
    for name, number in _pins_in_use(config):
        if owners.setdefault(number, name) != name:
            raise InputError(f"{owners[number]} and {name} both use GPIO {number}")


def _check_site(config: Config) -> None:
    if config.language not in languages():
        known = ", ".join(map(repr, languages()))
        raise InputError(f"language must be one of {known}, not {config.language!r:.60}")
    try:
        datetime.now(config.zone)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f'time_zone must be a name such as "Africa/Dakar", not {config.time_zone!r:.60}'
        ) from None
    for kind in ("badge", "subject", "pack"):
        try:
            re.compile(getattr(config.codes, kind))
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"codes.{kind} is not a regular expression: {error}") from None


def _pins_in_use(config: Config) -> list[tuple[str, int]]:
    pins = [(f"buttons.{name}", number) for name, number in asdict(config.buttons).items()]
    display = DISPLAYS[config.display.model]
    if config.has_flow_sensor and config.flow_sensor.device == FlowSensorSettings.device:
        pins += [("the I²C bus", number) for number in (2, 3)]
    pins += [(f"the {display.bus} bus", number) for number in display.bus_pins]
    pins += [(f"display.{key}", getattr(config.display, key)) for key in display.pin_settings]
    if config.camera.model != NOT_FITTED:
        pins.append(("camera.lamp_pin", config.camera.lamp_pin))
    if config.spectrometer.model != NOT_FITTED:
        pins.append(("laser.lid_pin", config.laser.lid_pin))
        if LASERS[config.fitted_laser.model].uses_pin:
            pins.append(("laser.pin", config.laser.pin))
    return pins


if __name__ == "__main__":  # the installer's check that a new version can use the present file
    try:
        load_config(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(f"Error: {error}")
