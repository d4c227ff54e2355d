package org.spongepowered.asm.mixin.injection.callback;

public abstract class CallbackInfoReturnable<R> extends CallbackInfo {
    public native void setReturnValue(R value);
}
