package net.minecraft.util.thread;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

public abstract class ThreadExecutor<R extends Runnable> {
    public native <V> CompletableFuture<V> submit(Supplier<V> task);
    public native boolean isOnThread();
    public native boolean runTask();
}
