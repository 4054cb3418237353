"""What a bundle says of its model: how samples are captured, how it did, and where it came from."""

from dataclasses import dataclass, field

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class CaptureSettings:
    """How the training samples were captured. None where the cohort does not say, or the assay has no such setting."""

    acquisitions: int | None = None
    separate_spots: bool = False  # each acquisition lit another spot of the chip
    instruments: tuple[str, ...] = ()  # the models of spectrometer or camera
    laser_nm: float | None = None
    laser_mw: float | None = None
    integration_ms: float | None = None
    exposure_us: int | None = None
    gain: float | None = None
    flow_l_min: Interval | None = None


@dataclass(frozen=True)
class Objection:
    """A reason why the model is not fit to deploy."""

    code: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How the model did on subjects that it never saw. Shares are of all tests, and intervals are 95%."""

    samples: int = 0
    subjects: int = 0
    target_accuracy: float = 0.95
    beats_chance: bool | None = None
    answered_classes: tuple[str, ...] = ()  # those that can be a label
    accuracy: float | None = None  # of the likeliest class, over valid tests
    accuracy_interval: Interval | None = None
    accepted_accuracy: float | None = None  # of labels
    accepted_accuracy_interval: Interval | None = None
    balanced_accuracy: float | None = None
    coverage: float = 0.0  # results
    referred: float = 0.0
    invalid: float = 0.0
    invalid_codes: dict[str, int] = field(default_factory=dict)
    hold_out: str | None = None  # the column whose values were held out whole; None if only subjects were
    objections: tuple[Objection, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    paper: bool = False
    healthy: str | None = None
    negative: tuple[str, ...] = ()  # by default the healthy class, if there is one
    labels_only: bool = False  # no findings, even if there is a healthy class
    target_accuracy: float = 0.95  # of labels
    sensitivity: float | None = None  # both default to `target_accuracy`
    specificity: float | None = None
    prevalence: float | None = None  # among those who will be screened
    acquisitions: int | None = None  # spectrum: pool each subject's spectra into tests of so many
    separate_spots: bool | None = None  # spectrum: None for what the cohort says, or else True
    hold_out: str | None = None  # a column; "subject" for none; None to choose one
    seed: int = 0
    cropped: bool = False  # filter: the pictures are already cropped to the disc
    site_dim: int | None = None  # spectrum: d, θ and χ; None for the method's own
    theta: float | None = None
    bond_dim: int | None = None


@dataclass(frozen=True, kw_only=True)
class Card:
    """Holds no time, path or subject code: the same data and seed give the same card."""

    data_fingerprint: str = ""
    subjects_by_class: dict[str, int] = field(default_factory=dict)
    options: TrainOptions = TrainOptions()
    tuned: dict[str, int | float] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)  # of the packages that trained it
    limits: tuple[str, ...] = ()  # what it must not be trusted with
