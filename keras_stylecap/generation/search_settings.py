"""How captions are searched for, and the limits on it."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from keras_stylecap.core.settings import Settings

MAX_CAPTIONS = 100
MAX_WORDS = 64

Method = Literal["beam", "greedy", "sample"]
Grounding = Literal["none", "weak", "individual", "several"]


class SearchSettings(Settings):
    """How one style is searched for.

    Args:
        method: Beam search, the likeliest word at each step, or random draws.
        beam_width: Beams kept, for each draw of the latents. Without a latent, asking for more
            captions than this widens the beam.
        length_penalty: A caption's score is its log-probability over its length to this power.
        temperature: Below 1 sharpens the distribution that `sample` draws from.
        top_p: `sample` draws from the likeliest words that hold this much probability.
        max_words: The longest caption.
        guidance: How far each style is pushed away from neutral. 0 is the model as trained.
        repetition_penalty: Taken off a content word's log-probability for each earlier use.
        enforce_style: A caption cannot end without one of its style's markers, and has none of
            its clashes. Turn it off to measure what the model does by itself.
        strength: 0 is neutral, 1 is the style, and between them is a blend.
        diversity: The standard deviation of the prior that latents are drawn from.
        draws: How many latents are drawn and searched at a time.
        overdraw: Draws, of latents or of samples, for each caption that is asked for.
        overlap_penalty: Taken off a score, times the share of the caption's word pairs that better
            captions have used.
        grounding: Which detected attributes a beam search must say, each of its own object. `weak`
            is any one, `individual` a different one in each caption, and `several` one for each of
            two objects.
        min_words: Ending costs more for each word that a caption is short of this.
        evidence_weight: In a model with concepts, a word whose chance of being true of the photo
            is below `sure_chance` costs this much times the log of their ratio.
        sure_chance: Such a model is also asked for a caption whose claims all have this chance.
        collocation_weight: In such a model, of the cost for words that seldom go together.
        retrieve: The preset's stored lines for the photo's sure concepts come first.
        sure_attribute: `grounding` asks only for attributes with at least this probability.
        attribute_penalty: In a model with a detector, the cost of a word for an attribute that no
            region has.
        sees_photo: Without this, a model with concepts is given those alone, as it is for a
            training caption that has no photo.
        word_noise: Each photo has a cost of its own for each word, up to this much, so that a
            model that knows few sentences does not give all photos the likeliest.
    """

    method: Method = "beam"
    beam_width: int = Field(5, ge=1, le=MAX_CAPTIONS)
    length_penalty: float = Field(0.7, ge=0, le=3)
    temperature: float = Field(0.7, ge=0.01, le=10)
    top_p: float = Field(0.9, gt=0, le=1)
    max_words: int = Field(20, ge=1, le=MAX_WORDS)
    guidance: float = Field(0.0, ge=0, le=3)
    repetition_penalty: float = Field(0.0, ge=0, le=100)
    enforce_style: bool = True
    strength: float = Field(1.0, ge=0, le=1)
    diversity: float = Field(1.0, ge=0, le=5)
    draws: int = Field(10, ge=1, le=20)
    overdraw: int = Field(1, ge=1, le=10)
    overlap_penalty: float = Field(0.0, ge=0, le=100)
    grounding: Grounding = "none"
    min_words: int = Field(0, ge=0, le=MAX_WORDS)
    evidence_weight: float = Field(0.0, ge=0, le=100)
    sure_chance: float = Field(0.4, gt=0, le=1)
    collocation_weight: float = Field(0.0, ge=0, le=100)
    retrieve: bool = False
    sure_attribute: float = Field(0.0, ge=0, le=1)
    attribute_penalty: float = Field(0.0, ge=0, le=100)
    sees_photo: bool = True
    word_noise: float = Field(0.0, ge=0, le=100)


class StyleOptions(Settings):
    """How the captions of one style are written: in which of the model's, and by which search."""

    style: int
    search: SearchSettings


class StyledSearch(Settings):
    """`search` holds for every style, but for the keys that `style_search` changes for one."""

    search: SearchSettings = SearchSettings()
    style_search: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _changes_are_valid(self) -> Self:
        for style in self.style_search:
            self.search_for(style)
        return self

    def search_for(self, style: str) -> SearchSettings:
        return self.search.changed(**self.style_search.get(style, {}))
