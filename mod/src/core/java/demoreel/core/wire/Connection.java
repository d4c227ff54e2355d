package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BAD_MESSAGE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** Reads and writes messages on a socket. Every read and write has a time limit. */
final class Connection implements AutoCloseable {
    static final int LONGEST_REQUEST = 1 << 20;

    private final SocketChannel channel;
    private final Limits limits;
    private final Selector selector;
    private final SelectionKey key;
    private final ByteBuffer inbox = ByteBuffer.allocate(1 << 16).flip();

    Connection(SocketChannel channel, Limits limits) throws IOException {
        this.channel = channel;
        this.limits = limits;
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
        this.selector = Selector.open();
        this.key = channel.register(selector, 0);
    }

    /** The next request, or nothing if the client has left or has fallen silent. */
    Optional<Map<String, Object>> read() throws IOException {
        try {
            fill(after(limits.idle()));
        } catch (EOFException | SocketTimeoutException over) {
            return Optional.empty();
        }
        long deadline = after(limits.message());
        try {
            long length = Integer.toUnsignedLong(ByteBuffer.wrap(take(4, deadline)).getInt());
            if (length > LONGEST_REQUEST) {
                throw BAD_MESSAGE.because(
                        "The message claims %d bytes, and the limit is %d. "
                                + "Begin each with its length, as 4 big-endian bytes.",
                        length, LONGEST_REQUEST);
            }
            return Optional.of(JsonParser.parse(take((int) length, deadline)));
        } catch (EOFException | SocketTimeoutException cut) {
            throw BAD_MESSAGE.because(
                    "Only part of a message came. Send each whole, within %d s.",
                    limits.message().toSeconds());
        }
    }

    void write(Reply reply) throws IOException {
        byte[] message = reply.message().toString().getBytes(UTF_8);
        ByteBuffer whole = ByteBuffer.allocate(4 + message.length + reply.after().length);
        whole.putInt(message.length).put(message).put(reply.after()).flip();
        long deadline = after(limits.message());
        while (whole.hasRemaining()) {
            if (channel.write(whole) > 0) {
                deadline = after(limits.message());
            } else {
                await(SelectionKey.OP_WRITE, deadline);
            }
        }
    }

    /** Closing with input unread would reset the connection, and the reply might be lost. */
    void writeLast(Reply reply) throws IOException {
        write(reply);
        channel.shutdownOutput();
        long deadline = after(limits.farewell());
        try {
            while (System.nanoTime() - deadline < 0) {
                inbox.position(inbox.limit());
                fill(deadline);
            }
        } catch (EOFException | SocketTimeoutException over) {
            // The client has read the reply, or has had time to.
        }
    }

    /** Whether the client has hung up. Does not block, and keeps any bytes that it reads. */
    boolean ended() {
        try {
            return receive() < 0;
        } catch (IOException broken) {
            return true;
        }
    }

    @Override
    public void close() throws IOException {
        try (channel) {
            selector.close();
        }
    }

    private byte[] take(int count, long deadline) throws IOException {
        byte[] bytes = new byte[count];
        for (int have = 0; have < count; ) {
            fill(deadline);
            int more = Math.min(count - have, inbox.remaining());
            inbox.get(bytes, have, more);
            have += more;
        }
        return bytes;
    }

    /** Waits until there is something in the inbox. */
    private void fill(long deadline) throws IOException {
        while (!inbox.hasRemaining()) {
            await(SelectionKey.OP_READ, deadline);
            if (receive() < 0) {
                throw new EOFException();
            }
        }
    }

    private int receive() throws IOException {
        try {
            return channel.read(inbox.compact());
        } finally {
            inbox.flip();
        }
    }

    private void await(int operation, long deadline) throws IOException {
        long left = deadline - System.nanoTime();
        if (left <= 0) {
            throw new SocketTimeoutException("The client is not keeping up.");
        }
        key.interestOps(operation);
        selector.select(ready -> {}, 1 + Duration.ofNanos(left).toMillis());
    }

    private static long after(Duration wait) {
        return System.nanoTime() + wait.toNanos();
    }
}
