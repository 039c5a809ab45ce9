<View>
  <Header value="Is this value correct for the attribute?"/>
  <Text name="question" value="$question" valueType="text"/>
  <Text name="description" value="$description" valueType="text"/>
  <Choices name="verdict" toName="question" choice="single-radio" required="true" showInline="true">
    <Choice value="Yes" hotkey="1"/>
    <Choice value="No" hotkey="2"/>
    <Choice value="Cannot tell" hotkey="3"/>
  </Choices>
  <HyperText name="passage" value="$passage" valueType="text" inline="true"/>
</View>
