"""What a trace says outside its events: the base of its times, its rank and its GPUs."""

import contextlib
import json
import re
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from wavelane.capture.apitrace.records import Agent

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_AMD_TARGETS = {(9, 4): "gfx942", (9, 5): "gfx950"}
_GFX90_BY_COMPUTE_UNITS = {104: "gfx90a", 110: "gfx90a", 120: "gfx908"}
"""A trace lacks the third digit of a GPU's version, so its size has to tell."""


class _Device(msgspec.Struct, rename="camel"):
    id: _Count = 0
    name: str = ""
    compute_major: _Count = 0
    compute_minor: _Count = 0
    num_sms: _Count | None = None


class _DistributedInfo(msgspec.Struct):
    rank: _Count | None = None
    world_size: _Count | None = None


_SHAPES = {
    "baseTimeNanoseconds": Annotated[int, msgspec.Meta(ge=0, le=2**62)],
    "deviceProperties": list[_Device],
    "distributedInfo": _DistributedInfo,
    "host_name": str,
    "cupti_version": Any,
}


class KinetoHeader:
    """Read from a trace less its events. Unless it `is_valid`, it has only what was whole."""

    def __init__(self, description: bytes) -> None:
        text, self.is_valid = description.decode(errors="replace"), True
        try:
            given = msgspec.json.decode(text)
        except (ValueError, RecursionError):
            given, self.is_valid = _salvaged(text), False
        found: dict[str, Any] = {}
        for key in _SHAPES.keys() & given.keys() if isinstance(given, dict) else ():
            try:
                found[key] = msgspec.convert(given[key], _SHAPES[key], strict=False)
            except msgspec.ValidationError:
                self.is_valid = False
        self.base_ns: int | None = found.get("baseTimeNanoseconds")
        self.host: str = found.get("host_name", "")
        self.job: _DistributedInfo = found.get("distributedInfo", _DistributedInfo())
        self._devices: list[_Device] = found.get("deviceProperties", [])
        names_nvidia = any(re.match("NVIDIA|Tesla", it.name) for it in self._devices)
        self.is_nvidia = names_nvidia or "cupti_version" in found

    def agent(self, number: int) -> Agent:
        """Describe a GPU. On ROCm its number is not its id, so that needs all GPUs to be alike."""
        own = [it for it in self._devices if it.id == number and self.is_nvidia] or self._devices
        agent = Agent(type_index=number, kind="GPU")
        if len({(it.name, it.num_sms) for it in own}) != 1:
            return agent
        gpu = own[0]
        return replace(agent, name=self._target(gpu), product=gpu.name, compute_units=gpu.num_sms)

    def _target(self, device: _Device) -> str:
        version = device.compute_major, device.compute_minor
        if self.is_nvidia:
            return "sm_{}{}".format(*version)
        if version == (9, 0):
            return _GFX90_BY_COMPUTE_UNITS.get(device.num_sms or 0, "")
        return _AMD_TARGETS.get(version, "")


def _salvaged(text: str) -> dict[str, Any]:
    """The values that are whole, in a description that is cut short or spoiled."""
    found: dict[str, Any] = {}
    for key in (*_SHAPES, "rank", "world_size"):
        if opening := re.search(rf'"{key}"\s*:\s*', text):
            with contextlib.suppress(ValueError, RecursionError):
                value, end = json.JSONDecoder().raw_decode(text, opening.end())
                if end < len(text):  # Else it may be a number that lacks digits.
                    found[key] = value
    return {"distributedInfo": dict(found), **found}
