-- A counting sender that faces a receiver which stalls in every third cycle.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity sender_tb is
end entity;

architecture bench of sender_tb is
  signal clk, out_valid, out_ready : std_logic := '0';
  signal out_data : unsigned(7 downto 0) := (others => '0');
  signal cycle : natural := 0;
begin
  clk <= not clk after 5 ns;

  process (clk)
  begin
    if rising_edge(clk) then
      cycle <= cycle + 1;
      out_valid <= '1';
      out_ready <= '0' when cycle mod 3 = 0 else '1';
      if out_valid and out_ready then
        out_data <= out_data + 1;
      end if;
    end if;
  end process;
end architecture;
