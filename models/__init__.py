"""What host and device share: samples, readers, features, bundles and the one analysis path."""

import os

# onnxruntime reads this as it loads, here or under a lab package. Its API call comes after it has stored a
# device identifier.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
