from veriroute.settings.base import Section


class AttributeSettings(Section):
    description: str = ""
    """What the attribute means. Reviewers and LLM agents see it with every task."""
    single_valued: bool = False
    """A document has at most one true value, however often it is mentioned."""
