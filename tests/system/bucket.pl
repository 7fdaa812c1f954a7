# Stands for a bucket within the guest, where a real one would be too slow: it writes what the
# access key "guest" puts into /srv, and refuses all else.
use strict;
use IO::Socket::INET;

my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:9000", Listen => 8) or die $!;
system "mkdir", "-p", "/srv/profiles/prod";
while (my $client = $listener->accept) {
    my $head = do { local $/ = "\r\n\r\n"; <$client> };
    read $client, my $body, $head =~ /^Content-Length: (\d+)/mi ? $1 : 0;
    my ($folder, $name) = $head =~ m{^PUT (/\S+)/(\S+) .*Credential=guest/}s;
    if ($name) {
        system "mkdir", "-p", "/srv$folder";
        open my $file, ">", "/srv$folder/$name" or die $!;
        print $file $body;
    }
    print $client "HTTP/1.1 ", $name ? "200 OK" : "403 Forbidden", "\r\nConnection: close\r\n\r\n";
}
