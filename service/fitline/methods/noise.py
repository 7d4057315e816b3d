"""A fit's model of the noise: its option, its stored form, and what the answer says of it."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fitline.design.design import Design
from fitline.errors import excerpt
from fitline.fields import Strict
from fitline.notices import Notice, notice
from fitline.solver.noise import Noise
from fitline.solver.noise.profile import Profile
from fitline.stored import Count, Packed, Spread, State, known, or_nan, pack, require, shaped


class _StoredProfile(Strict):
    column: Count | None
    knots: Packed
    ratios: Packed
    df: Packed
    growth: Packed
    width: Annotated[Count, Field(ge=1)] = 1


class StoredNoise(Strict):
    sigma: Spread
    df_residual: Spread
    df_mean: Annotated[float, Field(gt=0)] | None = None
    profile: _StoredProfile | None = None
    level_df: list[Annotated[float, Field(gt=0)]] | None = None

    def noise(self, design: Design) -> Noise:
        df, kept, profile = or_nan(self.df_residual), self.profile, None
        if kept:
            size = len(kept.knots)
            knots, ratios, own_df = (
                shaped(a, (size,), "state/profile") for a in (kept.knots, kept.ratios, kept.df)
            )
            growth = shaped(kept.growth, (2,), "state/profile")
            profile = Profile(kept.column, knots, ratios, own_df, growth, kept.width)
            is_positive = size and min(kept.ratios.min(), kept.df.min()) > 0 <= kept.growth.min()
            require(is_positive and (kept.column or 0) < design.n_predictors, "state/profile")
            span = slice(kept.column or 0, (kept.column or 0) + kept.width)
            require(kept.width == 1 or span in design.category_spans, "state/profile")
        level_df = None if self.level_df is None else np.array(self.level_df)
        require(level_df is None or len(level_df) == design.n_predictors, "state/level_df")
        return Noise(or_nan(self.sigma), df, self.df_mean or df, profile, level_df)


def noise_state(noise: Noise) -> State:
    state: State = {"sigma": known(noise.sigma), "df_residual": known(noise.df)}
    if noise.df_mean > 0 and noise.df_mean != noise.df:
        state["df_mean"] = float(noise.df_mean)
    if noise.level_df is not None:
        state["level_df"] = noise.level_df.tolist()
    if noise.profile:
        fields = vars(noise.profile).items()
        state["profile"] = {k: pack(v) if isinstance(v, np.ndarray) else v for k, v in fields}
    return state


def unequal_noise_notice(profile: Profile | None, design: Design, consequence: str) -> list[Notice]:
    if profile is None:
        return []
    along = "the fitted value"
    if profile.column is not None:
        along = excerpt(design.factor_of_predictor[profile.column].name)
    factor = float(f"{profile.ratios.max() / np.min(profile.ratios):.2g}")
    return notice(
        "unequal_noise",
        f"The size of the residuals varies with {along}, by a factor of about {factor:g}. "
        f"{consequence} Weights, if you know them, would sharpen the fit.",
    )
