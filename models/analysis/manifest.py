"""What a bundle says of its model: how samples are captured, how it did, and where it came from."""

from dataclasses import dataclass, field

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class CaptureSettings:
    """How the training samples were captured. None where the cohort does not say, or the assay has no such setting."""

    acquisitions: int | None = None
    flow_l_min: Interval | None = None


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
    # What would help a model that refers everything.
    supported_target: float | None = None
    more_subjects: int | None = None


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    paper: bool = False
    healthy: str | None = None
    target_accuracy: float = 0.95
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
