"""What a job must tell its caller beside the figures."""

from dataclasses import dataclass, field

from evenhand_schemas.results.doubts import Doubt, DoubtCode


@dataclass
class Notes:
    """Warnings only inform. A doubt also holds back a pass, unless the spec accepts its code."""

    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def doubt(self, code: DoubtCode, detail: str, remedy: str) -> None:
        if (doubt := Doubt(code=code, detail=detail, remedy=remedy)) not in self.doubts:
            self.doubts.append(doubt)

    def __add__(self, other: "Notes") -> "Notes":
        doubts = [doubt for doubt in other.doubts if doubt not in self.doubts]
        return Notes(list(dict.fromkeys(self.warnings + other.warnings)), self.doubts + doubts)

    def __iadd__(self, other: "Notes") -> "Notes":
        vars(self).update(vars(self + other))
        return self

    def texts(self) -> list[str]:
        """List everything as sentences, doubts first, for a reader who is shown only warnings."""
        return [*(f"{doubt.detail} {doubt.remedy}" for doubt in self.doubts), *self.warnings]
