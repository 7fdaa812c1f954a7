# Work for perl: builds a cross-reference of the identifiers in its input files, and ranks them.
use strict;
use warnings;

my (%places, $width);
while (my $line = <<>>) {
    chomp $line;
    $line =~ s/\s+/ /g;
    $width += length sprintf '%6d %s', $., $line;
    push @{ $places{ lc $1 } }, $. while $line =~ /([A-Za-z_]\w+)/g;
}
my @ranked = sort { @{ $places{$b} } <=> @{ $places{$a} } or $a cmp $b } keys %places;
print join(' ', $width, @ranked[ 0 .. 9 ]), "\n";
