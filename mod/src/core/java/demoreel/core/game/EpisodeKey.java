package demoreel.core.game;

/** The keys with which a person ends an episode. They are not controls, and do not affect play. */
public enum EpisodeKey {
    SUCCESS,
    FAILURE,
    UNMARKED,
    DISCARD,
    TAKE_BACK,
    GO_ON
}
