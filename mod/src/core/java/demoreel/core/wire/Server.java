package demoreel.core.wire;

import static demoreel.core.Refusal.Code.BUSY;
import static java.net.StandardProtocolFamily.INET;
import static java.net.StandardProtocolFamily.INET6;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import demoreel.core.Refusal;
import demoreel.core.play.Lockstep;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens, and gives the game to one client at a time. */
public final class Server implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Server.class);
    /** Each connection has a thread. Further connections wait in the system's queue. */
    static final int MOST_CONNECTIONS = 16;

    private final Semaphore room = new Semaphore(MOST_CONNECTIONS);
    private final Semaphore seat = new Semaphore(1, true);
    private final ServerSocketChannel listener;
    private final Lockstep lockstep;
    private final Greeting greeting;
    private final Limits limits;

    private Server(
            ServerSocketChannel listener, Lockstep lockstep, Greeting greeting, Limits limits) {
        this.listener = listener;
        this.lockstep = lockstep;
        this.greeting = greeting;
        this.limits = limits;
    }

    public static Server start(
            InetSocketAddress address, Lockstep lockstep, Greeting greeting, Limits limits)
            throws IOException {
        boolean old = address.getAddress() instanceof Inet4Address;
        ServerSocketChannel listener = ServerSocketChannel.open(old ? INET : INET6);
        try {
            listener.bind(address);
        } catch (IOException failure) {
            listener.close();
            throw new IOException(
                    "The bridge cannot listen on %s:%d (%s). Give this game another port, as in %s."
                            .formatted(
                                    address.getHostString(),
                                    address.getPort(),
                                    failure.getMessage(),
                                    Address.EXAMPLE),
                    failure);
        }
        Server server = new Server(listener, lockstep, greeting, limits);
        Thread.ofPlatform().daemon().name("demoreel listener").start(server::listen);
        return server;
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) listener.socket().getLocalSocketAddress();
    }

    /** Takes no more clients. */
    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void listen() {
        while (true) {
            room.acquireUninterruptibly();
            try {
                SocketChannel channel = listener.accept();
                Thread.ofPlatform().daemon().name("demoreel client").start(() -> receive(channel));
            } catch (ClosedChannelException closed) {
                return;
            } catch (IOException failure) {
                room.release();
                LOG.warn("A client could not be accepted.", failure);
                LockSupport.parkNanos(limits.farewell().toNanos());
            }
        }
    }

    private void receive(SocketChannel channel) {
        try (channel; Connection connection = new Connection(channel, limits)) {
            try {
                seatAndServe(connection);
            } catch (Refusal refusal) {
                LOG.warn("A client was turned away: {}", refusal.getMessage());
                connection.writeLast(Reply.of(refusal));
            }
        } catch (IOException | InterruptedException lost) {
            LOG.info("A client was lost: {}", lost.toString());
        } finally {
            room.release();
        }
    }

    private void seatAndServe(Connection connection) throws IOException, InterruptedException {
        if (!seat.tryAcquire(limits.farewell().toNanos(), NANOSECONDS)) {
            throw BUSY.because(
                    "Another client has this game. Close it, or start another game with %s.",
                    Address.EXAMPLE);
        }
        String id = "session:" + UUID.randomUUID();
        try (var session = new Session(id, lockstep, greeting, limits.stall(), connection::ended)) {
            for (var next = connection.read(); next.isPresent(); next = connection.read()) {
                connection.write(session.answer(next.get()));
            }
        } finally {
            seat.release();
        }
    }
}
