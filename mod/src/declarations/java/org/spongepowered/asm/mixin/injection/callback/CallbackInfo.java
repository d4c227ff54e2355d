package org.spongepowered.asm.mixin.injection.callback;

public abstract class CallbackInfo {
    public native void cancel();
}
