package demoreel.core.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;

/** A client that sends whatever it is given. */
final class Client implements AutoCloseable {
    static final String HELLO = request("hello", "");
    static final String RESET = reset(2);
    static final String STEP = step(1, "agent");

    final Socket socket = new Socket();

    Client(InetSocketAddress server) throws IOException {
        socket.setSoTimeout(20_000);
        socket.connect(server);
    }

    static String request(String type, String members) {
        return "{'type':'%s','protocol_version':1%s}".formatted(type, members).replace('\'', '"');
    }

    static String with(String request, String members) {
        return request.substring(0, request.length() - 1) + "," + members.replace('\'', '"') + "}";
    }

    static String reset(int size) {
        String image = "{'width':%d,'height':%<d,'format':'raw_rgb8'}".formatted(size);
        return request("reset", ",'seed':0,'image':" + image);
    }

    static String step(int ticks, String mode) {
        return request("step", ",'frame_skip':%d,'control_mode':'%s','action':{'move_z':1}"
                .formatted(ticks, mode));
    }

    static byte[] framed(byte[] body) {
        return ByteBuffer.allocate(4 + body.length).putInt(body.length).put(body).array();
    }

    void send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    void send(String message) throws IOException {
        send(framed(message.getBytes(UTF_8)));
    }

    JsonObject read() throws IOException {
        DataInputStream in = new DataInputStream(socket.getInputStream());
        String text = new String(in.readNBytes(in.readInt()), UTF_8);
        return Golden.object(text);
    }

    /** The next reply's error code, or "ok". */
    String outcome() throws IOException {
        JsonObject reply = read();
        return reply.get("ok").getAsBoolean() ? "ok" : reply.get("code").getAsString();
    }

    String ask(String message) throws IOException {
        send(message);
        return outcome();
    }

    boolean isHungUpOn() throws IOException {
        return socket.getInputStream().read() < 0;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
