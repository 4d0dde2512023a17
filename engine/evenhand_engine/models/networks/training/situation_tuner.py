"""Fine-tune a model of situations. A row can have 100,000 potentials, so only its likeliest situation is kept."""

from dataclasses import dataclass

from torch import Tensor

from evenhand_engine.data.arrays import Numbers
from evenhand_engine.models.abilities import Inapplicable, Logits, Randomness, TrainingSample
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.models.networks.network import Network, NetworkBatch
from evenhand_engine.models.networks.training.tuner import FineTuning, NetworkTuner, Weights


@dataclass(kw_only=True)
class SituationTuner(NetworkTuner):
    crf: SituationCRF

    def scales_logits(self, update: Weights) -> bool:
        return False

    def fine_tune(
        self, start: Weights, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Weights, int]:
        """An image teaches nothing if the model can predict none of its annotations."""
        if not (kept := self.crf.is_possible(self._encoded(sample.labels)).numpy()).any():
            raise Inapplicable("the model could predict none of the annotations that were drawn")
        possible = TrainingSample(sample.inputs[kept], sample.labels[kept], sample.rows[kept])
        return super().fine_tune(start, possible, way, random)

    def _ways(self, by_class: bool) -> dict[str, FineTuning]:
        return {"all layers": FineTuning(passes=3)}

    def _encoded(self, labels: Numbers) -> Tensor:
        return self.crf.encode(list(labels))

    def _logits_of(self, network: Network, inputs: Batch) -> Logits:
        def decode(network: Network, batch: NetworkBatch) -> list[str]:
            return [situation.text() for situation in self.crf.best(network.outputs(network.encode(batch)))]

        return self._run(network.eval(), inputs, decode)
