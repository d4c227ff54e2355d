package demoreel.names;

/** A class, or a class's member with its descriptor, as the JVM spells them. */
record Name(String owner, String member, String descriptor) {
    static Name ofClass(String name) {
        return new Name(name, "", "");
    }

    Name in(String anotherOwner) {
        return new Name(anotherOwner, member, descriptor);
    }

    @Override
    public String toString() {
        return String.join(" ", owner, member, descriptor).strip();
    }
}
