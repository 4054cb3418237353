"""The faults that can be injected into emulated hardware, each with its description."""

DRIFT_CM1 = 8.0
SPECTRUM_FAULTS = {
    "stale_frame": "The spectrometer answers at once with the previous frame",
    "silent": "The spectrometer goes silent",
    "drip": "The spectrometer drips bytes",
    "garbled": "The spectrum is corrupted on its way",
    "leftover": "An old frame, or its tail, is still waiting on the line",
    "unplug": "The spectrometer is unplugged mid-frame, and plugged in again after the test",
    "port_busy": "Another program is using the spectrometer",
    "warm": "The QE Pro's detector has not cooled",
    "noise": "The spectrum has shot noise",
    "laser_reset": "A new Cobolt was plugged in, and lit by itself",
    "laser_weak": "The laser is stuck at 1% power",
    "dim": "Only 1% of the laser's light reaches the sample",
    "axis_drift": f"The laser has drifted, moving every band by {DRIFT_CM1:g} cm⁻¹",
    "lid_open": "The lid is open",
    "lid_opens": "The lid opens during the exposure",
}
PHOTO_FAULTS = {
    "camera_hang": "A camera call never returns",
    "camera_missing": "The camera is not found",
    "camera_exposure": "The camera ignores the exposure asked for",
    "sensor_crash": "The sensor process dies while taking a photo",
}
BREATH_FAULTS = {
    "short_breath": "The subject stops breathing out halfway",
    "weak_breath": "The subject breathes out at half the flow",
    "unsteady_breath": "The subject's flow rises and falls",
    "flow_unplug": "The flow sensor is unplugged during the breath",
}
LASTING_FAULTS = {
    "no_spectrometer": "The spectrometer stays unplugged, until No fault is chosen",
    "no_camera": "The camera stays unplugged, until No fault is chosen",
    "no_flow_sensor": "The flow sensor stays unplugged, until No fault is chosen",
}
ALL_FAULTS = {
    "none": "No fault",
    **SPECTRUM_FAULTS,
    **PHOTO_FAULTS,
    **BREATH_FAULTS,
    **LASTING_FAULTS,
    "display_bus": "The display's bus fails",
}
