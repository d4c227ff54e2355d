package demoreel.core.game;

/** The keys with which a person ends an episode. They are no controls, and change no world. */
public enum EpisodeKey {
    SUCCESS,
    FAILURE,
    UNMARKED,
    DISCARD,
    TAKE_BACK,
    GO_ON
}
