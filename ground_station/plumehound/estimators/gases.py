"""From a sensor's unit to grams per cubic metre."""

from plumehound.errors import InputError
from plumehound.estimators.result import Settings
from plumehound.readings.columns import squeeze

_MOLAR_MASSES = {
    ("methane", "ch4"): 16.04,
    ("ethane", "c2h6"): 30.07,
    ("propane", "c3h8"): 44.10,
    ("butane", "c4h10"): 58.12,
    ("isobutylene", "c4h8"): 56.11,
    ("ethanol", "c2h5oh"): 46.07,
    ("acetone", "c3h6o"): 58.08,
    ("hydrogen", "h2"): 2.016,
    ("ammonia", "nh3"): 17.03,
    ("carbon monoxide", "co"): 28.01,
    ("carbon dioxide", "co2"): 44.01,
    ("sulfur dioxide", "sulphur dioxide", "so2"): 64.07,
    ("hydrogen sulfide", "hydrogen sulphide", "h2s"): 34.08,
}
_GRAMS = {"gm3": 1.0, "mgm3": 1e-3, "ugm3": 1e-6}
_FRACTIONS = {"ppm": 1e-6, "ppmv": 1e-6, "ppb": 1e-9, "ppbv": 1e-9}
_GAS_CONSTANT = 8.314462


def grams_per_m3(settings: Settings, unit_in_file: str | None) -> float | None:
    """Of one unit of concentration; None if too little is known."""
    molar_mass = _molar_mass(settings.gas) if settings.gas else None
    unit = squeeze(settings.unit) if settings.unit is not None else unit_in_file
    if unit is None:
        return None
    if unit not in _GRAMS | _FRACTIONS:
        raise InputError(f"--unit: {settings.unit!r} is not known; use ppm, ppb, g/m3, mg/m3 or ug/m3.")
    if unit_in_file and unit.rstrip("v") != unit_in_file.rstrip("v"):
        raise InputError(f"--unit: the file says {unit_in_file}, not {settings.unit}; leave the option out.")
    if unit in _GRAMS:
        return _GRAMS[unit]
    moles = 100 * settings.pressure_hpa / (_GAS_CONSTANT * (settings.temperature_c + 273.15))
    return _FRACTIONS[unit] * moles * molar_mass if molar_mass else None


def is_known(gas: str) -> bool:
    return any(squeeze(gas) in map(squeeze, names) for names in _MOLAR_MASSES)


def _molar_mass(gas: str) -> float:
    for names, mass in _MOLAR_MASSES.items():
        if squeeze(gas) in map(squeeze, names):
            return mass
    if gas.replace(".", "", 1).isdecimal() and 1 <= float(gas) <= 1000:
        return float(gas)
    known = ", ".join(names[0] for names in _MOLAR_MASSES)
    raise InputError(f"--gas: {gas!r} is not known; give its molar mass in g/mol, or one of {known}.")
