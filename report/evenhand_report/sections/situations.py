"""The balance of a role's predicted nouns, overall and for each verb, beside that of the training data."""

from evenhand_report.blocks import Block, Cell, Folded, Section, Table
from evenhand_report.figures import counted, figure
from evenhand_report.names import in_words
from evenhand_schemas.features.situations import NounBalance, RoleBalance

_MOST_SHOWN, _MOST_NAMED = 10, 5


def _most_amplified_first(balance: RoleBalance) -> list[NounBalance]:
    def order(verb: NounBalance) -> tuple[bool, float, float]:
        least = verb.amplification.low if verb.amplification else None
        return not verb.is_amplified, 1 if least is None else -least, verb.prediction_ratio.high or 0

    return sorted(balance.verbs, key=order)


def _counts(counts: dict[str, int] | None) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in (counts or {}).items())


def _table(title: str, balances: list[NounBalance]) -> Table:
    has_training = balances[0].training is not None
    rows = []
    for each in balances:
        row = [Cell(each.verb or "All verbs"), Cell(_counts(each.predicted)), Cell.of(each.prediction_ratio, "number")]
        if has_training:
            row.append(Cell(figure(each.training_ratio, "number"), _counts(each.training)))
            row.append(Cell.of(each.amplification, "points"))
            row.append(Cell(f"yes, toward {each.training_majority}" if each.is_amplified else "no"))
        rows.append(row)
    header = ["Verb", "Predicted", "Ratio", *["Training ratio", "Amplification", "Surely amplified"] * has_training]
    return Table(title, header, rows, word_columns=2)


def balance_sections(balance: RoleBalance | None, when: str = "") -> list[Section]:
    if balance is None:
        return []
    verbs = _most_amplified_first(balance)
    blocks: list[Block] = [_table("By predicted verb", [balance.overall, *verbs[:_MOST_SHOWN]])]
    if rest := verbs[_MOST_SHOWN:]:
        blocks.append(Folded(_table(counted(len(rest), "more verb"), rest)))
    intro = "A ratio is the rarest group's count over the commonest's, so 1 is balance."
    if balance.overall.training is not None:
        intro += " Amplification is how far the training data's largest group has grown its share in the predictions."
    return [Section(f"Who is predicted as the {balance.role}{when}", blocks, intro)]


def balance_sentences(balance: RoleBalance | None) -> list[str]:
    if balance is None or balance.overall.training is None:
        return []
    predicted, training = balance.overall.prediction_ratio.value, balance.overall.training_ratio
    sentence = (
        f"For the {balance.role}, the ratio between the groups is {figure(predicted, 'number')} in the predictions "
        f"and {figure(training, 'number')} in the training data."
    )
    if amplified := [f"“{verb.verb}”" for verb in _most_amplified_first(balance) if verb.is_amplified]:
        named = amplified[:_MOST_NAMED] + [f"{len(amplified) - _MOST_NAMED:,} more"] * (len(amplified) > _MOST_NAMED)
        sentence += f" The model amplifies the training data's skew for {in_words(named)}."
    return [sentence]
